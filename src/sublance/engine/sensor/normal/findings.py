"""What the watch on the tags can believe of one value."""

from enum import IntEnum


class Finding(IntEnum):
    """The numbers are stored in a sensor's log, so new ones go at the end."""

    FINE = 0
    BLANK = 1
    OUTSIDE = 2
    """Outside its range, and taken as it is."""
    DISAGREES = 3
    """It has drifted from the tags that it follows, and is taken as it is."""
    NEW_WORD = 4
    STOP = 5
    LEAPT = 6
    """It has just leapt away, and is not used."""
    DEAD = 7
    CORRECTED = 8
    LEFT_PEERS = 9
    """It has leapt away from the tags that it follows, and is not used yet."""
    REALIGNED = 10
    """The same, and it is corrected to agree with them."""
    WAS_CONSTANT = 11
    """It has moved for good, but the models left it out, since it did not in training."""
    OFF = 12
    """Zero, as it has often been: an addition that is not made, or a flow that is shut."""
