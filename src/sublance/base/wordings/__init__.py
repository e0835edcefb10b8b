"""The words for each code of a remark."""

from sublance.base.wordings import general, levelling, pots, stand

WORDINGS = general.WORDINGS | levelling.WORDINGS | pots.WORDINGS | stand.WORDINGS
