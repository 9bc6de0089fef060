"""From files to faces: detection, alignment and intensity."""

from fer_bench.faces.loading import load_faces

__all__ = ["load_faces"]
