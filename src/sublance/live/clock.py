"""Live times on a sensor's own axis, which is what its training file's times were read as."""

from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

_EPOCH = datetime(1970, 1, 1)


class Clock(NamedTuple):
    utc_offset: int | None
    """That of the training times. With one the axis is UTC, and otherwise the wall clock."""

    def seconds(self, moment: datetime) -> float:
        if self.utc_offset is not None:
            return moment.replace(tzinfo=moment.tzinfo or self._zone).timestamp()
        if moment.utcoffset() == timedelta(0):  # only this machine can say what the wall showed
            moment = moment.astimezone()
        return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()

    def now(self) -> float:
        return self.seconds(datetime.now(UTC))

    def written(self, seconds: float) -> str:
        """
        >>> Clock(3600).written(86400.0), Clock(None).written(86400.0)
        ('1970-01-02T01:00:00+01:00', '1970-01-02T00:00:00')
        """
        moment = _EPOCH + timedelta(seconds=seconds + (self.utc_offset or 0))
        return moment.replace(tzinfo=self._zone).isoformat()

    @property
    def _zone(self) -> timezone | None:
        return None if self.utc_offset is None else timezone(timedelta(seconds=self.utc_offset))
