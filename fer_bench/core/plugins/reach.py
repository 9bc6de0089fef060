"""What a part's code could read, judged by what it imports and the names that it uses."""

import re
from collections.abc import Collection

# Stands among the names of code that imports a module whose name it works out as it runs.
COMPUTED_IMPORT = "import_module()"

# Modules that only compute, but for functions whose names `_READING` matches.
_COMPUTING = re.compile(
    r"(__future__|abc|bisect|builtins|cmath|collections|contextlib|copy|dataclasses|enum|fractions|functools|heapq"
    r"|itertools|math|numbers|operator|random|re|statistics|time|types|typing|warnings"
    r"|mealpy|niapy|numba|numpy|optuna|scipy|skimage|sklearn|fer_bench\.(estimators|extending|samplers))(\..*)?"
)
_READING = re.compile(
    r"open|load|(?<!sp)read|(?<!pro)file|import(?!an)|memmap|genfromtxt|fromregex|datasource|datasets|storage"
    r"|ctypes|^(io|os|sys|exec|eval|input)$",
    re.IGNORECASE,
)
# By library, the functions that open files in compiled code, where Python's audit hook sees nothing.
_COMPILED_READERS = {
    "cv2": r"imread\w*|read\w*|\w*_?load|CascadeClassifier|FileStorage|VideoCapture|Face(Detector|Recognizer)\w+",
    "pandas": r"read_(parquet|hdf|feather|orc)|HDFStore",
    "torch": r"jit\.load|from_file",
    "torchvision": r"read_(image|file)|decode_image",
    "timm": "create_model",
    "transformers": "from_pretrained|pipeline",
    **dict.fromkeys(("catboost", "lightgbm", "xgboost"), "load_model|Booster"),
    **dict.fromkeys(("keras", "tensorflow"), r"load\w*|read_file|Interpreter"),
    **dict.fromkeys(
        ("dlib", "duckdb", "h5py", "lmdb", "mediapipe", "netCDF4", "onnxruntime", "polars", "pyarrow", "safetensors"),
        ".+",
    ),
}


def is_sealed(imports: Collection[str], names: Collection[str]) -> bool:
    """Whether the code can read nothing. In doubt it can, which costs only time."""
    words = {*names, *(word for module in imports for word in module.split(".")[1:])}
    return all(map(_COMPUTING.fullmatch, imports)) and not any(map(_READING.search, words))


def compiled_reader(imports: Collection[str], names: Collection[str]) -> str | None:
    """A library through which the code reads files unseen."""
    for library in sorted({module.partition(".")[0] for module in imports} & _COMPILED_READERS.keys()):
        if any(re.fullmatch(_COMPILED_READERS[library], name) for name in names):
            return library
    return None
