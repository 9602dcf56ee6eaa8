# The test that needs llama.cpp and its model installs them here on first use.
export LOCAL_MODEL_DIR="$TOOLS/local-model"
