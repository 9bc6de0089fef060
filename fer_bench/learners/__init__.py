"""What a job tunes, fits and predicts with."""
