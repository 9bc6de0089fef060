"""One reader for each layout. To add one, write its file and put its `LAYOUT` in `KNOWN`."""

from fer_bench.datasets.readers import class_folders, manifest
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import follow_split_folders
from fer_bench.datasets.readers.standard import (
    affectnet,
    ckplus,
    cmu,
    fer2013,
    ferplus,
    jaffe,
    kdef,
    orl,
    oulu_casia,
    pixel_tables,
    rafd,
    rafdb,
    yale_a,
    yale_b,
)

# The first that recognises a tree reads it: sets with label files of their own, then tables, then telling file names.
KNOWN: tuple[Layout, ...] = (
    rafdb.LAYOUT,
    affectnet.LAYOUT,
    ferplus.LAYOUT,
    pixel_tables.FER2013,
    pixel_tables.CKPLUS,
    manifest.LAYOUT,
    jaffe.LAYOUT,
    ckplus.OFFICIAL,
    ckplus.FRAMES,
    fer2013.LAYOUT,
    kdef.LAYOUT,
    rafd.LAYOUT,
    oulu_casia.LAYOUT,
    orl.LAYOUT,
    yale_b.LAYOUT,
    yale_a.LAYOUT,
    cmu.LAYOUT,
    class_folders.LAYOUT,
)

__all__ = ["KNOWN", "Layout", "follow_split_folders"]
