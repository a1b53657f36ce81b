"""The steps of project.yml. Run them from the project folder, as `python -m scripts.STEP`."""
