name: Tapline
description: Try an MCP server with the doctor, or replay a capture against it, and write the findings as SARIF

inputs:
  server:
    description: The server's command, as you would type it in bash, or its URL
    required: true
  replay:
    description: A capture to replay against the server. Without one, the doctor runs
    default: ""
  options:
    description: More flags for `tapline doctor` or `tapline replay`, as you would type them in bash
    default: ""
  sarif:
    description: Where to write the SARIF log
    default: tapline.sarif
  tapline:
    description: A Tapline that is installed already. Without one, it is built from this action's own source
    default: ""

outputs:
  sarif:
    description: The path of the SARIF log
    value: ${{ inputs.sarif }}

runs:
  using: composite
  steps:
    - if: inputs.tapline == ''
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --debug --locked --no-default-features --features tls --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/tapline"
    - shell: bash
      env:
        TAPLINE: ${{ inputs.tapline || format('{0}/tapline/bin/tapline', runner.temp) }}
        SERVER: ${{ inputs.server }}
        REPLAY: ${{ inputs.replay }}
        OPTIONS: ${{ inputs.options }}
        SARIF: ${{ inputs.sarif }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action"
