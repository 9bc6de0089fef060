"""The studies. Each is a frame, a table of `show`, a section of the page with its figures, and metrics in MLflow.

A study called NAME has a line here, `sections` in reports/tables/studies/NAME.py, and `drawings` in
reports/figures/studies/NAME.py. Both take the `RowLines` of one table.
"""

from fer_bench.analysis.studies import differences, masks, training
from fer_bench.analysis.studies.study import Study

STUDIES: dict[str, Study] = {
    "differences": differences.STUDY,
    "masks": masks.STUDY,
    "training": training.STUDY,
}
