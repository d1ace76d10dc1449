"""Converting cassettes from and to those of vcrpy, which reads and writes its own files here."""
