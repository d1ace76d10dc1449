"""Testing where no recording can: scripted models, faults, and generated model behaviour."""
