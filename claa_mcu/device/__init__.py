"""Whatever runs a model, behind one interface; flashing; the power sensor."""
