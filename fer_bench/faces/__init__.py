"""From files to faces: their geometry, the views that features ask for, and variants such as mirror images."""
