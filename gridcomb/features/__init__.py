"""Preprocessing and feature families: images in, tables out."""
