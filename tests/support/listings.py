"""Trees of empty files, which are enough for a listing."""

from fer_bench.datasets.layouts import read_listing
from fer_bench.datasets.selection import select


def touch(root, *names):
    for name in names:
        write(root / name, "")
    return root


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def listed(path, layout=None, classes=None, task=None, subset=None, **options):
    return select(read_listing(path, layout, options), classes=classes, task=task, subset=subset, seed=0)


def column(listing, field):
    return [getattr(image, field) for image in listing.images]


def distinct(listing, field):
    return sorted({str(value) for value in column(listing, field)})


def notes(listing):
    return "\n".join(listing.notes)


def folders(root, *names, each=4):
    return touch(root, *(f"{name}/x{place}y{number}.png" for place, name in enumerate(names) for number in range(each)))


def manifest(root, header, *rows):
    touch(root, *(f"{number}.png" for number in range(len(rows))))
    return write(root / "manifest.csv", f"path,{header}", *(f"{number}.png,{row}" for number, row in enumerate(rows)))
