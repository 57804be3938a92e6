"""What the text of a table's cell is: a number, a number with a unit, or a missing value."""

import re

# What spreadsheets show for a formula that fails: Excel in English and in other common languages,
# Google Sheets, and LibreOffice.
FORMULA_ERRORS = (
    "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error! "
    "#nv #wert! #bezug! #zahl! #valeur! #nom? #nombre! #¡div/0! #¡valor! #¡ref! #¡num! #n/d #valor!"
)
MISSING = {"", "na", "n/a", "nan", "null", "none", "?", "-", ".", "inf", "-inf"}
MISSING |= {*FORMULA_ERRORS.split(), *(f"err:{code}" for code in range(501, 541))}
NUMBER = re.compile(r"[-+\u2212]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
FORMATTED_NUMBER = re.compile(r"[-+(\[]*\d[\d.,' \u00a0\u202f]*[)\];]*")  # 1,234.5 or (3)
# A number may have a currency sign or a unit. A unit with no space before it must be a common one,
# since cells such as 4b and 3rd are names.
CURRENCY_SIGNS = "$€£¥₹₩₽"
USUAL_UNITS = "[kmcµnM]?[gmlLsWVA]|[kMGT]?(?:B|Hz)|h|min|px|°[CF]?|%|‰"
# The groups are the sign, a leading currency, the digits, a common unit, and any other unit.
WITH_UNIT = re.compile(
    rf"([-+\u2212]?)([{CURRENCY_SIGNS}]?) ?([-+(]?[.,]*\d[\d.,]*\)?)"
    rf"(?:\s?([{CURRENCY_SIGNS}]|{USUAL_UNITS})|\s([^\W\d_][^\s\d]{{0,7}}[23]?))?"
)
DATE_OR_VERSION = re.compile(r"\d+\.\d\d?\.\d+(\.\d+)?")  # It also matches FORMATTED_NUMBER.


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.strip()) is not None


def is_quantity(cell: str) -> bool:
    """Whether a cell is a number, bare or with a currency sign or a unit."""
    if is_number(cell):
        return True
    match = WITH_UNIT.fullmatch(cell.strip())
    return bool(match and (match[2] or match[4] or match[5]) and is_number(match[3]))
