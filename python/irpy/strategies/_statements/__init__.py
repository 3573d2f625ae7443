"""The statements that programs are made of, each with the guards that keep it defined."""
