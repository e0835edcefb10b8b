"""What a column's name says of it, in English, Chinese and Russian."""

import re
import unicodedata
from typing import NamedTuple


def _words(*lines: str) -> re.Pattern[str]:
    """Any of these. A Latin word must be whole, and a Russian one is the beginning of a word."""
    words = sorted(" ".join(lines).split(), key=len, reverse=True)
    latin = "|".join(word for word in words if word.isascii())
    russian = "|".join(word for word in words if re.match("[а-я]", word))
    others = [word for word in words if not (word.isascii() or re.match("[а-я]", word))]
    kinds = [rf"(?<![a-z])(?:{latin})(?![a-z])", *others]
    return re.compile("|".join([*kinds, rf"(?<![а-я])(?:{russian})[а-я]*"] if russian else kinds))


_SYMBOLS = (
    "c si mn p s cr ni cu mo v ti al als alt alsol n o h b nb ca w as sn sb pb zn zr bi mg fe ceq "
    "cev pcm tfe feo fe2o3 cao sio2 al2o3 mgo mno tio2 p2o5 k2o na2o cr2o3 v2o5 caf2 alf3"
)
_CYRILLIC_TWINS = {"с": "c", "р": "p"}
_ELEMENT = _words(
    _SYMBOLS,
    "carbon silicon manganese phosphorus sulph?ur sulfur chromium nickel copper molybdenum",
    "vanadium titanium alumini?um nitrogen niobium boron calcium cobalt tungsten",
    "碳 硅 锰 磷 硫 铬 镍 铜 钼 钒 钛 铝 氮 铌 硼 全铁",
    "углерод кремни марган фосфор сера серы хром никел медь меди молибден ванади титан алюмини",
)
_ALSO_PHYSICAL = {"p", "v", "n", "o", "h", "b", "w"}
"""Pressure, volts, speed, height, width and power are written so too."""
_MECHANICAL = _words(
    "tensile uts ts rm ys reh rel rp rp0.2 rp02 yield.(?:strength|stress|point) proof.stress",
    "elongation elong el a5 a50 a80 agt reduction.(?:of|in).area hardness hb hbw hv hrb hrc",
    "impact charpy kv kv2 kcv kcu 抗拉 屈服 伸长 延伸率 断面收缩 硬度 冲击 屈强比 σв σт σ0.2",
    "прочност текучест удлинени сужени твердост твёрдост ударн временное.сопротивлени",
)
_STAGES = {
    "final": _words(
        "final last product 成品 最终 末样 正样 последн конечн итогов готов маркировочн"
    ),
    "end": _words("end endpoint 终点 повалк"),
    "earlier": _words(
        "initial init first start starting inlet incoming entry before previous prev arrival feed",
        "aim target setpoint spec min max 初始 初样 进站 到站 入炉 原料 目标 处理前 上限 下限",
        "начальн перв исходн входн предыдущ задан целев",
    ),
}
_OF_THE_LAB = _words(
    "analysis analyses chemistry chemical composition sample lab laboratory test",
    "quality properties",
    "化验 成分 分析 检验 试样 性能 质量 анализ проб состав лаборатор испытани свойств",
)
_FILLER = _words("content pct percent wt ppm val value of in 含量 содержани доля")
_UNIT = re.compile(r"[(\[].*?[)\]]|%")
_MASS_UNIT = _words("kg t tonnes? tons? lb m 公斤 千克 吨 кг")

AMOUNT = _words(
    "kg t tonnes? tons? kwh mwh n?m3 weight mass amount added additions? quantity energy volume",
    "consumption length 量 重 电耗 长度 кг масса вес количеств энерги объем объём длина квт.?ч",
)
RATE = _words(
    "power kw mw kva mva k?var mvar current flow rate speed 功率 电流 流量 速度 强度",
    "мощност ток скорост интенсивност",
)
DURATION = _words("duration minutes seconds time 时长 时间 用时 длительн продолжительн время")
SECONDS = _words("s secs? seconds 秒 сек")
MINUTES = _words("mins? minutes 分 мин")
START = _words("start started begin began 开始 起始 начал")
PER_TIME = re.compile(r"/\s*(?:h|hr|min|s|ч|мин)(?![a-zа-я])")
LEVEL = _words(
    "temp temperature pressure voltage position height level tap step number no id index",
    "温度 压力 电压 档位 高度 枪位 序号 编号 температур давлени напряжени ступен положени номер",
)
ADDITION = _words(
    "lime limestone dolomite fluorspar spar flux ore pellets? sinter coke carburi[sz]er wire alloy",
    "bulk fe[a-z]{1,2} simn casi ferro[a-z]* added additions? 石灰 白云石 萤石 合金 硅铁 锰铁 铬铁",
    "钒铁 增碳剂 矿石 加入 喂线 извест доломит шпат ферро проволок присадк добавк науглерож",
)
DERIVED = _words(
    "ratio rate degree efficiency removal removed recovery yield difference diff delta drop rise",
    "change gain loss deviation error 率 差 降 比 степен разност отношени усвоени изменени потер",
)
_SIGNED = _words(
    "deviation dev offset error difference diff delta bias change wedge camber crown flatness",
    "off.?cent(?:re|er) level?ling preset dew.?point pour.?point cloud.?point δ ∆ ±",
    "偏差 误差 差值 偏移 偏心 楔形 凸度 变化量 调平 露点",
    "отклонени разност ошибк погрешност смещени клиновидн серповидн изменени точка.росы",
)
_DETAIL = re.compile(
    r"(?<=[a-z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{3})"
)


def plain(name: str) -> str:
    """A name in lower case, with its words apart.

    >>> plain("FinalS_wt%"), plain("SiO2 (FeSi)")
    ('final s wt%', 'sio2 (fesi)')
    """
    apart = _DETAIL.sub(" ", unicodedata.normalize("NFKC", name))
    return " ".join(apart.casefold().replace("_", " ").split())


class Meaning(NamedTuple):
    """What a name says is measured, and of which sample."""

    family: str | None
    """`element` or `mechanical`."""
    is_ambiguous: bool
    """Whether its symbol may as well stand for something other than an element."""
    stage: str | None
    group: str
    """What is left of the name without the quantity and its unit."""
    whole: str
    """The name without its unit, spaces and signs."""


def meaning_of(name: str) -> Meaning:
    """
    >>> meaning_of("转炉终点Mn (%)")
    Meaning(family='element', is_ambiguous=False, stage='end', group='转炉终点', whole='转炉终点mn')
    >>> meaning_of("Yield strength, MPa").family, meaning_of("Al added (kg)").family
    ('mechanical', None)
    """
    written = plain(name)
    text = re.sub(r"(?<![а-я])[ср](?![а-я])", lambda found: _CYRILLIC_TWINS[found[0]], written)
    stage = next((stage for stage, words in _STAGES.items() if words.search(text)), None)
    bare = _UNIT.sub(" ", text) if re.search(r"\w", _UNIT.sub("", text)) else text
    bare = _FILLER.sub(" ", re.sub(r"°\s*c", " ", bare))
    elements = _ELEMENT.findall(bare)
    family, group = None, " ".join(bare.split()[:-1])
    if _MECHANICAL.search(bare):
        family, group = "mechanical", ""
    elif len(elements) == 1 and not (_MASS_UNIT.search(text) or ADDITION.search(text)):
        family, group = "element", _ELEMENT.sub(" ", bare)
    is_ambiguous = family == "element" and elements[0] in _ALSO_PHYSICAL
    return Meaning(
        family, is_ambiguous, stage, *(re.sub(r"\W", "", each) for each in (group, bare))
    )


def is_signed(name: str) -> bool:
    """Whether a column's name shows a quantity that may as well be negative.

    >>> [is_signed(name) for name in ("Thickness_dev", "F1Dev", "厚度偏差", "ΔT", "Device", "Si")]
    [True, True, True, True, False, False]
    """
    return bool(_SIGNED.search(plain(name)))


def names_a_sample(group: str, name: str) -> bool:
    """Whether the heading that a column stands under is that of a sample or a test."""
    return bool(group and _OF_THE_LAB.search(plain(name)))
