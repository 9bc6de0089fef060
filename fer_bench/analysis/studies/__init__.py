"""The studies. Each is a frame, a table of `show`, a section of the page with its figures, and metrics in MLflow.

A study called NAME has a line here, `sections` in reports/tables/studies/NAME.py, and `drawings` in
reports/figures/studies/NAME.py. Both take the `RowLines` of one table.
"""

from fer_bench.analysis.studies import differences, learning_curve, masks, per_group, robustness, training, transfer
from fer_bench.analysis.studies.study import Study

STUDIES: dict[str, Study] = {
    "robustness": robustness.STUDY,
    "learning_curve": learning_curve.STUDY,
    "per_group": per_group.STUDY,
    "differences": differences.STUDY,
    "transfer": transfer.STUDY,
    "masks": masks.STUDY,
    "training": training.STUDY,
}
