#!/usr/bin/env bash
# Runs one scenario in a temporary folder of its own, which is kept if the scenario fails.
#   usage: run.sh BUILD_FOLDER CASE_FILE NAME
set -Eeuo pipefail

here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
case_file=$(realpath "$2")

# shellcheck source=tests/scenarios/lib.sh
source "$here/lib.sh"
# shellcheck source=/dev/null
source "$case_file"

enter_scenario "$build" "$here/../.."
skip_beyond_emulation "$3"
"scenario_$3"
let_monitors_end
