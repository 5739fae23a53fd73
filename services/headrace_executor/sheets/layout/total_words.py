"""Does a label call its row a total? Arithmetic finds those in a language that is missing here."""

import re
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
AVERAGES = words("average, mean, durchschnitt, mittelwert, moyenne, promedio, gemiddelde, 平均")
LONGEST = 60
EDGES = " :.*=-–()[]：\u00a0"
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
    hinted = label in HINTS or parts[-1] == "ergebnis" or UNSPACED.search(label)
    return Wording.HINT if hinted or not TOTALS.isdisjoint(ends) else Wording.NONE


def spellings(labels: frozenset[str]) -> frozenset[str]:
    """So that a column of any length can be searched for them in one step."""
    cases = (str, str.upper, str.title, str.capitalize)
    return frozenset(case(label) + end for label in labels for case in cases for end in ("", ":"))
