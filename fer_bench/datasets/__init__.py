"""Face data sets: finding the images, their labels and their subjects, however they are kept."""
