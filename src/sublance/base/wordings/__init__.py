"""The words for each code of a remark."""

from sublance.base.wordings import general, levelling, pots

WORDINGS = general.WORDINGS | levelling.WORDINGS | pots.WORDINGS
