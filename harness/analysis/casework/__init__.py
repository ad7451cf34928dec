"""From out-of-fold scores to verdicts and likelihood ratios for questioned images."""
