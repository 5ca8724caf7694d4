# CGI and CI scripts, for sh and Bash. Input is what a visitor or a pull request's author wrote.
# README.md describes the format.
shared:
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w{$#%"'']'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &assignment {
      kind: variable_assignment,
      all: [{ has: { field: name, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }],
    }
  - &heredoc
    kind: redirected_statement
    all:
      - has: { field: body, has: { field: name, pattern: $NAME } }
      - has: { kind: heredoc_redirect, has: { kind: heredoc_body, pattern: $VALUE } }
  - &cgi "QUERY_STRING|PATH_INFO|REQUEST_URI|CONTENT_LENGTH|HTTP_(COOKIE|REFERER|USER_AGENT)"

flow:
  sources:
    - 'QUERY_STRING|PATH_INFO|REQUEST_URI|HTTP_(COOKIE|REFERER|USER_AGENT|X_\w+)'
    - "GITHUB_HEAD_REF|(PR|ISSUE|COMMENT|COMMIT)_(TITLE|BODY|MESSAGE|BRANCH)|CHANGE_(TITLE|BRANCH)|CIRCLE_BRANCH"
    - "CI_COMMIT_(MESSAGE|TITLE|DESCRIPTION|BRANCH|REF_NAME)|CI_MERGE_REQUEST_(TITLE|DESCRIPTION|SOURCE_BRANCH_NAME)"
  calls: [command]
  passes:
    simple_expansion: []
    expansion: []
    subscript: [name]
    command_substitution: []
    pipeline: []
  builds: [string, concatenation, heredoc_body]
  collections: [array]
  carries: "url_?decode"
  formats: "echo|printf"
  cleans: "basename"
  cleanCode: '^(\$\(|`).*(\btr -(cd|dc)\b|%q|s/\[\^|&lt;|\b(sha\d+sum|md5sum|wc)\b)|^\$\{(#|\w+(//\[[!^]|@Q))'
  variables: [variable_name]
  destructures: []
  # A variable is global unless it is declared local.
  functions: []
  blocks: [if_statement, case_item, do_group, list, function_definition]
  loops: [for_statement, c_style_for_statement, while_statement]
  bindings:
    request:
      any:
        - { kind: word, inside: { kind: command, regex: "(^| )read .*(CONTENT_LENGTH|QUERY_STRING)" } }
        - kind: variable_assignment
          regex: "git (log|show) .*%[sbB]|GITHUB_EVENT_PATH|gh (pr|issue) view .*(title|body)|(head|dd) .*CONTENT_LENGTH"
          not: { regex: '\.(number|sha|id)' }
          has: { field: name, pattern: $NAME }
    assign:
      any:
        - { all: [*assignment], not: { regex: '^[^=]*\+=' } }
        - {
            kind: for_statement,
            all: [{ has: { field: variable, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }],
          }
    append: { all: [*assignment], regex: '^[^=]*\+=' }
  conditions:
    any:
      - kind: test_command
      - { kind: pipeline, regex: "grep -[A-Za-z]*q" }
      - { kind: case_statement, has: { field: value, pattern: $VALUE } }
  checks:
    - '$VALUE\}?"? (=~|\| grep)'
    - '^"?\$\{?$VALUE\}?"?$'

rules:
  command-injection:
    - { argument: any, name: "eval|ssh", severity: { request: critical } }
    # The value is itself the command.
    - shape: { kind: command_name, regex: '^"?\$', has: { nthChild: 1, pattern: $VALUE } }
      file: *cgi
      severity: { request: critical }
    # The script follows -c. What comes after it is passed as data.
    - shape:
        { pattern: $VALUE, follows: { kind: word, regex: "^-[a-z]*c$" }, inside: { kind: command, pattern: $CALL } }
      with: '\b((ba|da|z)?sh|su( \S+){0,2}|python3?) -[a-z]*c '
      severity: { request: critical }
    - { shape: *heredoc, name: "(ba)?sh|ssh", severity: { request: critical } }

  sql-injection:
    - argument: any
      name: &database '(\w+=\S+ )*(mysql|mariadb|psql|sqlite3)'
      through: *sql
      severity: { request: critical }
    - { shape: *heredoc, name: *database, severity: { request: critical } }

  cross-site-scripting:
    - { argument: any, name: "echo|printf", file: *cgi, with: *html, severity: { request: high } }
    - { shape: *heredoc, name: cat, file: *cgi, through: *html, severity: { request: high } }

  path-traversal:
    - { argument: any, name: "cat|rm|cp|mv|head|tail|tee|source", file: *cgi, severity: { request: high } }
    - shape: { kind: file_redirect, has: { field: destination, pattern: $VALUE } }
      file: *cgi
      severity: { request: high }

  request-forgery:
    - argument: last
      name: "curl|wget"
      file: *cgi
      unless: ' (-d|--data\S*|-H) \S+$'
      leading: true
      severity: { request: high }

  unverified-download:
    - shape: &runsDownload
        any:
          - { kind: pipeline, regex: '^(curl|wget) [^|]*\|[ \\\n]*(sudo (-[A-Za-z]+ )*)?(ba)?sh( |$)' }
          - { kind: command, regex: '^(sudo )?((ba)?sh|source|eval) (-c )?"?[<$]\((curl|wget) ' }
      with: '\b(curl|wget) '
      severity: { always: medium }
    - { shape: *runsDownload, with: 'http://(?!localhost|127\.)', severity: { always: high } }

  tls-verification-off:
    - name: "curl|wget|git|sudo"
      with: '\bcurl( [^ ]+){0,30}? (-[sflvio]*k(?! [\w./]+( |$))[sflvio]*|--insecure)( |$)|--no-check-certificate|http\.sslVerify[ =]"?false'
      unless: '//(localhost|127\.0\.0\.1)[:/]'
      severity: { always: high }
    - shape: *assignment
      name: "GIT_SSL_NO_VERIFY|NODE_TLS_REJECT_UNAUTHORIZED"
      with: "VERIFY=.?(1|true)|UNAUTHORIZED=.?0"
      severity: { always: high }
