"""The script of a code point, as ICU numbers it.

RE2's tables say which script that is. TensorFlow's ICU has Unicode 13, where later characters are unknown.
"""

import bisect
import functools
import sys
from collections.abc import Callable

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import same_shape
from tfcompat._src.types.arrays import Array

_INVALID, _COMMON, _UNKNOWN = -1, 0, 103
_LAST_VERSION = (13, 0)
_COMMON_UNTIL_14 = (0x16FE2, 0x16FE3)  # Han since then
_SURROGATES = range(0xD800, 0xE000)
_SCRIPTS = """
Common=0 Inherited=1 Arabic=2 Armenian=3 Bengali=4 Bopomofo=5 Cherokee=6 Coptic=7 Cyrillic=8 Deseret=9 Devanagari=10
Ethiopic=11 Georgian=12 Gothic=13 Greek=14 Gujarati=15 Gurmukhi=16 Han=17 Hangul=18 Hebrew=19 Hiragana=20 Kannada=21
Katakana=22 Khmer=23 Lao=24 Latin=25 Malayalam=26 Mongolian=27 Myanmar=28 Ogham=29 Old_Italic=30 Oriya=31 Runic=32
Sinhala=33 Syriac=34 Tamil=35 Telugu=36 Thaana=37 Thai=38 Tibetan=39 Canadian_Aboriginal=40 Yi=41 Tagalog=42
Hanunoo=43 Buhid=44 Tagbanwa=45 Braille=46 Cypriot=47 Limbu=48 Linear_B=49 Osmanya=50 Shavian=51 Tai_Le=52
Ugaritic=53 Buginese=55 Glagolitic=56 Kharoshthi=57 Syloti_Nagri=58 New_Tai_Lue=59 Tifinagh=60 Old_Persian=61
Balinese=62 Batak=63 Brahmi=65 Cham=66 Egyptian_Hieroglyphs=71 Pahawh_Hmong=75 Old_Hungarian=76 Javanese=78
Kayah_Li=79 Lepcha=82 Linear_A=83 Mandaic=84 Meroitic_Hieroglyphs=86 Nko=87 Old_Turkic=88 Old_Permic=89 Phags_Pa=90
Phoenician=91 Miao=92 Vai=99 Cuneiform=101 Carian=104 Tai_Tham=106 Lycian=107 Lydian=108 Ol_Chiki=109 Rejang=110
Saurashtra=111 SignWriting=112 Sundanese=113 Meetei_Mayek=115 Imperial_Aramaic=116 Avestan=117 Chakma=118 Kaithi=120
Manichaean=121 Inscriptional_Pahlavi=122 Psalter_Pahlavi=123 Inscriptional_Parthian=125 Samaritan=126 Tai_Viet=127
Bamum=130 Lisu=131 Old_South_Arabian=133 Bassa_Vah=134 Duployan=135 Elbasan=136 Grantha=137 Mende_Kikakui=140
Meroitic_Cursive=141 Old_North_Arabian=142 Nabataean=143 Palmyrene=144 Khudawadi=145 Warang_Citi=146 Mro=149
Nushu=150 Sharada=151 Sora_Sompeng=152 Takri=153 Tangut=154 Anatolian_Hieroglyphs=156 Khojki=157 Tirhuta=158
Caucasian_Albanian=159 Mahajani=160 Ahom=161 Hatran=162 Modi=163 Multani=164 Pau_Cin_Hau=165 Siddham=166 Adlam=167
Bhaiksuki=168 Marchen=169 Newa=170 Osage=171 Masaram_Gondi=175 Soyombo=176 Zanabazar_Square=177 Dogra=178
Gunjala_Gondi=179 Makasar=180 Medefaidrin=181 Hanifi_Rohingya=182 Sogdian=183 Old_Sogdian=184 Elymaic=185
Nyiakeng_Puachue_Hmong=186 Nandinagari=187 Wancho=188 Chorasmian=189 Dives_Akuru=190 Khitan_Small_Script=191
Yezidi=192
"""


@functools.cache
def _finder() -> Callable[[int], int]:
    import re2
    import unicode_age

    names, numbers = zip(*(pair.split("=") for pair in _SCRIPTS.split()))
    scripts = re2.Set.FullMatchSet()
    for name in names:
        scripts.Add(rf"\p{{{name}}}")
    scripts.Compile()
    later = (span for span in unicode_age.iter_spans() if span[2:] > _LAST_VERSION)
    edges = sorted(edge for first, last, *_ in later for edge in (first, last + 1))

    @functools.lru_cache(maxsize=1 << 16)
    def script_of(point: int) -> int:
        if not 0 <= point <= sys.maxunicode:
            return _INVALID
        if point in _COMMON_UNTIL_14:
            return _COMMON
        found = None if point in _SURROGATES or bisect.bisect(edges, point) % 2 else scripts.Match(chr(point))
        return int(numbers[found[0]]) if found else _UNKNOWN

    return script_of


@op(inputs="input: int32", outputs="output: int32", shape=same_shape, host=True)
def UnicodeScript(input: Array) -> Array:
    return np.fromiter(map(_finder(), input.ravel().tolist()), np.int32, input.size).reshape(input.shape)
