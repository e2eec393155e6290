"""Files, datasets and other programs' layouts."""
