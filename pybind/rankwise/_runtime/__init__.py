"""What every other part rests on: errors, warnings, threads and collective steps."""
