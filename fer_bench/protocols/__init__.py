"""How a set is split into outer folds for testing and inner folds for tuning."""

from fer_bench.protocols._drawn import (
    duplicate_kfold,
    holdout,
    leave_one_subject_out,
    n_per_class,
    stratified_kfold,
    subject_kfold,
    within_person_kfold,
)
from fer_bench.protocols._folds import Fold, Protocol, Split
from fer_bench.protocols._given import cross_dataset, default, everything, official
from fer_bench.protocols._lookalikes import lookalike_kfold
from fer_bench.protocols._own import FaceList, own_protocol
from fer_bench.protocols._validation import everything_validated, validated_once

__all__ = [
    "FaceList",
    "Fold",
    "Protocol",
    "Split",
    "cross_dataset",
    "default",
    "duplicate_kfold",
    "everything",
    "everything_validated",
    "holdout",
    "leave_one_subject_out",
    "lookalike_kfold",
    "n_per_class",
    "official",
    "own_protocol",
    "stratified_kfold",
    "subject_kfold",
    "validated_once",
    "within_person_kfold",
]
