"""What the sentence splitter knows of words that stand beside a full stop. Abbreviations are in lower case."""


def _words(text: str) -> set[str]:
    return set(text.split())


# Those that cite a part of a law, a book or a case. Several are also words, which may end a sentence.
BEFORE_A_NUMBER = _words("""
    art arts artt no nos nr nº n núm num para paras par sec secs sect subsec s ss ch chap cap cl reg regs sch sched pt
    vol vols p pp pág fig figs tab app rev res doc cir stat ord ann annex al abs ziff lit rn rz rdnr anh anl kap bd
    bgbl az gr mgr tl tölul bls stk pkt jf ust poz odst písm čl sb inc ap co lett md bek ст п пп ч гл абз стр т ص ج
""")
NEVER_LAST = _words("""
    mr mrs messrs dr prof hon v vs cf viz e.g i.e approx vgl gem bzw sog ggf insb i.v.m i.s.d i.s.v z.b d.h sbr skv
    þ.e t.d m.a sr sra dra mme mlle sig dott avv см им ул tzw tzv resp
""")
# After a year, these end a sentence: the Gregorian, Hijri and Solar Hijri calendars, and "before Christ".
ERAS = _words("م هـ ه ش ق.م")
WRITE_ORDINALS_WITH_A_STOP = _words("bs cs da de et eu fi fo hr hu is lb lv nb nn no pl sk sl sr tr")
OPENERS = {
    "en": _words("""
        The A An This That These Those There Then He She It We They You His Her Its Our Their My But And So If When
        After Before In On At As For However Later Now What Why How Each Any All Such
    """),
    "de": _words("""
        Der Die Das Den Dem Ein Eine Er Sie Es Wir Ich Man Dann Danach Da Doch Aber Und Im Am In Auf Mit Nach Bei Als
        Wenn So Diese Dieser Dieses Nun Hier Dort
    """),
    "fr": _words("Le La Les Un Une Il Elle Ils Elles Nous Vous Je On Ce Cette Mais Et Puis Dans En"),
    "es": _words("El La Los Las Un Una Él Ella Ellos Yo Pero Luego En Este Esta Después"),
}
