"""From files to faces: their geometry, and the views that features ask for."""

from fer_bench.faces.loading import Faces, load_faces

__all__ = ["Faces", "load_faces"]
