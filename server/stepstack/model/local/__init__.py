"""The embedded model, which llama.cpp runs in this process."""
