"""Who is shown, as far as the pixels tell: look-alikes within a set, and people whom two sets share."""
