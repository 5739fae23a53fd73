"""The words that label a row as a total. Arithmetic finds totals in languages that are missing."""

import re
from collections.abc import Sequence
from enum import IntEnum

from headrace_executor.sheets.cells import Cell


def words(text: str) -> frozenset[str]:
    return frozenset(word.strip() for word in text.split(","))


SUBTOTALS = words(
    """subtotal, sub-total, sub total, zwischensumme, teilergebnis, teilsumme, sous-total,
    subtotale, subtotaal, tussentotaal, delsumma, delsum, mellomsum, välisumma, mezisoučet,
    medzisúčet, suma częściowa, részösszeg, ara toplam, промежуточный итог, подытог,
    小计, 小計, 소계"""
)
TOTALS = SUBTOTALS | words(
    """total, totals, grand total, sum, sum total, summe, gesamt, gesamtsumme, gesamtergebnis,
    gesamtbetrag, insgesamt, endsumme, total général, totaux, somme, total general, totales,
    total geral, totais, totale, totale complessivo, totale generale, totaal, eindtotaal, totalt,
    totalsumma, totalsum, hovedtotal, i alt, samtals, yhteensä, kaikki yhteensä, kokku, kopā,
    iš viso, razem, ogółem, łącznie, suma końcowa, celkem, celkový součet, spolu, celkom, összesen,
    mindösszesen, végösszeg, skupaj, ukupno, gjithsej, toplam, genel toplam, cyfanswm, iomlán,
    guztira, jumlah, tổng, tổng cộng, kabuuan, jumla, итого, итог, всего, общий итог, разом,
    усього, всього, общо, укупно, вкупно, σύνολο, γενικό σύνολο, סה"כ, סה״כ, סך הכל, المجموع,
    الإجمالي, مجموع, جمع کل, कुल, कुल योग, মোট, மொத்தம், รวม, รวมทั้งหมด, ผลรวม, 合计, 总计, 合計,
    總計, 総計, 汇总, 集計, 합계, 총계, 총합계"""
)
# These are also names, or ordinary values of a column.
HINTS = words(
    """all, overall, result, ergebnis, alle, zusammen, ensemble, tous, todos, tutti, suma, summa,
    soma, somma, som, viso, jami, 計, 计, 계, 전체, 全体, Σ, σ"""
)
EVERY = words("all, alle, tous, toutes, todos, todas, tutti, tutte")
AVERAGES = words(
    "average, avg, mean, median, durchschnitt, mittelwert, moyenne, promedio, gemiddelde, 平均"
)
EXTREMES = words("min, minimum, max, maximum")
COUNT = re.compile(
    r"(?:(?:total|number of|no\. of) )?(?:(?:row|record|line|item)s?)? ?(?:count|anzahl|trailer)?"
    r" ?[:=]? ?(?P<number>[0-9]*)(?: (?:row|record)s?(?: selected)?)?"
)
LONGEST = 60
EDGES = " :.*=-–()[]：\u00a0"
AS_SPACES = str.maketrans(dict.fromkeys(EDGES, " "))
LABEL_WORDS = frozenset(max(each.translate(AS_SPACES).split(), key=len) for each in TOTALS | HINTS)
UNSPACED = re.compile("|".join(word for word in TOTALS if word[0] >= "\u0e00"))


class Wording(IntEnum):
    NONE = 0
    HINT = 1
    """As in `East Total`, but also in `Total Energies`."""
    TOTAL = 2


def bare(cell: Cell) -> str:
    return cell.strip(EDGES).lower() if isinstance(cell, str) and len(cell) <= LONGEST else ""


def wording_of(cell: Cell) -> Wording:
    if not (label := bare(cell)):
        return Wording.NONE
    if label in TOTALS or label.replace(" ", "") in TOTALS:
        return Wording.TOTAL
    parts = [part.strip(EDGES) for part in label.split()] or [""]
    ends = {parts[0], parts[-1], " ".join(parts[:2]), " ".join(parts[-2:])}
    every = len(parts) == 2 and parts[0] in EVERY and parts[1].endswith(("s", "en"))
    hinted = label in HINTS or every or parts[-1] == "ergebnis" or UNSPACED.search(label)
    return Wording.HINT if hinted or not TOTALS.isdisjoint(ends) else Wording.NONE


def labels_among(cells: Sequence[Cell]) -> dict[Cell, Wording]:
    """Most columns have none, which one search of all their words shows."""
    texts = [cell for cell in set(cells) if type(cell) is str and len(cell) <= LONGEST]
    together = " ".join(texts).lower()
    found = LABEL_WORDS.intersection(together.translate(AS_SPACES).split())
    if not together.isascii():
        found = found.union(UNSPACED.findall(together))
    if not found:
        return {}
    search = re.compile("|".join(map(re.escape, found)), re.IGNORECASE).search
    return {text: wording for text in filter(search, texts) if (wording := wording_of(text))}
