"""The printers. Each module or package here is a family that users can switch off."""
