"""What the bundled detector and its lexicon are built from, besides the recorded runs."""
