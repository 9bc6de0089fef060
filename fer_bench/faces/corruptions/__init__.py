"""Test faces made worse on purpose.

A corruption alters the photo, by amounts that are measured on the face as the set frames it. Each view is then cut
from that photo where it would have been cut before. So all pipelines meet one picture, whatever their size, margin,
colour or intensity.
"""
