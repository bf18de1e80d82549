"""What only the stand-alone installation needs, and a host project brings itself."""
