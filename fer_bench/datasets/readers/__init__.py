"""One reader for each layout. To add one, write its file and put its `LAYOUT` in `KNOWN`."""

from fer_bench.datasets.readers import (
    affectnet,
    ckplus,
    ckplus48,
    ckplus_csv,
    class_folders,
    cmu,
    fer2013,
    fer2013_csv,
    ferplus,
    jaffe,
    kdef,
    manifest,
    orl,
    oulu_casia,
    rafd,
    rafdb,
    yale_a,
    yale_b,
)
from fer_bench.datasets.readers._layout import Layout

# The first that owns a tree reads it: sets with label files of their own, then tables, then telling file names.
KNOWN: tuple[Layout, ...] = (
    rafdb.LAYOUT,
    affectnet.LAYOUT,
    ferplus.LAYOUT,
    manifest.LAYOUT,
    ckplus_csv.LAYOUT,
    fer2013_csv.LAYOUT,
    jaffe.LAYOUT,
    ckplus.LAYOUT,
    ckplus48.LAYOUT,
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

__all__ = ["KNOWN", "Layout"]
