"""Finding the character in a scan or a photo, and drawing it as the training images have it."""
