"""From a sweep file to finished jobs. This is the only package that imports Ray."""
