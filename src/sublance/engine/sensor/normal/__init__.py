"""A sensor's running picture of what is normal, for each tag, grade and group.

The models are only ever taught the plant as they know it. Whatever leaves the picture is judged
by what else moved, and if it lasts it is carried as a correction outside the models:

    what moved                                   belief              what is done
    a tag, by degrees or with others             a real change       its range grows
    a tag, alone and in one leap                 its instrument      unused, then corrected
    the same, and the results with it            a real change       the same, with an offset
    half the tags, to zero                       a stop              they are not used
    one result                                   a slip or a code    it is held
    no result, while the plant moves             a stuck analyser    they are held
    the results, with a grade                    that grade's level  the grade gets an offset
    the results alone, three in a row            a step              the plant gets an offset

So a wrong belief costs nothing that was learned: its correction is dropped when the tag or the
results come back. `tags.py` watches the readings, and `gate.py` the lab.
"""
