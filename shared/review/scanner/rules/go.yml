# README.md describes the format.
shared:
  - &sides [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
  - &setting
    any:
      - { kind: assignment_statement, all: *sides }
      - {
          kind: keyed_element,
          all: [{ has: { nthChild: 1, pattern: $NAME } }, { has: { nthChild: 2, pattern: $VALUE } }],
        }
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w%"`]'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &injection { request: critical, parameter: high, built: medium }

flow:
  sources:
    - '(r|req|request|\.Request|\.Request\(\))\.(URL|Form|PostForm|Header|Body|RequestURI)'
    - '(r|req|request|\.Request|\.Request\(\))\.(FormValue|PostFormValue|PathValue|FormFile|Cookie|UserAgent|Referer)'
    - '(c|ctx)\.(Query|DefaultQuery|GetQuery|QueryParam|Params?|PostForm|DefaultPostForm|FormValue|FormFile|GetHeader|Cookie)'
    - 'mux\.Vars|chi\.URLParam|(ps|params)\.ByName'
  calls: [call_expression]
  modules: '\w "(os|os/exec|io/ioutil|net/http|(html|text)/template)"'
  imports:
    { kind: import_spec, all: [{ has: { field: name, pattern: $NAME } }, { has: { field: path, pattern: $VALUE } }] }
  passes:
    selector_expression: [operand]
    index_expression: [operand]
    slice_expression: [operand]
    type_conversion_expression: [operand]
    type_assertion_expression: [operand]
    parenthesized_expression: []
    expression_list: []
    literal_element: []
    composite_literal: [body]
    variadic_argument: []
    unary_expression &: []
    unary_expression *: []
  builds: [binary_expression +]
  collections: [literal_value, argument_list]
  keeps: '\.(Get|Query|String|Bytes|Values)'
  carries: 'string|strings\.(Trim\w{0,6}|ToLower|ToUpper|Replace(All)?|Split\w*|Fields|Cut\w*|Join|NewReader)|url\.(Query|Path)Unescape|(io|ioutil)\.ReadAll|(file)?path\.Clean|bytes\.New(Reader|Buffer\w*)|\.DecodeString|html\.UnescapeString'
  gathers: 'append|slices\.Concat|cmp\.Or'
  formats: 'fmt\.Sprint(f|ln)?|(file)?path\.Join'
  spreads: 'strings\.Join'
  cleans: 'len|int(64)?|strconv\.\w{1,12}|\.(EscapeString|HTMLEscapeString|QueryEscape|PathEscape|QuoteIdentifier|QuoteLiteral|Base|Sanitize)'
  cleanArguments: '^\(\s*"[^%"]*(%d[^%"]*)+",'
  variables: [identifier, selector_expression]
  destructures: [expression_list]
  functions: [function_declaration, method_declaration, func_literal]
  blocks: [block, expression_case, default_case]
  loops: [for_statement]
  bindings:
    # c.BindJSON(&input) and json.NewDecoder(r.Body).Decode(&input)
    request:
      kind: identifier
      inside:
        kind: unary_expression
        inside:
          kind: argument_list
          follows: { regex: '\.((Should)?Bind[A-Za-z]*|BodyParser)$|\.Body\)\.Decode$' }
    parameter:
      kind: identifier
      inside:
        kind: parameter_declaration
        has: { field: type, regex: '^(\[\])?string$' }
    assign:
      any:
        - { any: [{ kind: short_var_declaration }, { kind: range_clause }], all: *sides }
        - { kind: assignment_statement, all: *sides, has: { field: operator, regex: ^=$ } }
        - any: [{ kind: var_spec }, { kind: const_spec }]
          all: [{ has: { field: name, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }]
    append:
      any:
        - { kind: assignment_statement, all: *sides, has: { field: operator, regex: '^\+=$' } }
        - pattern: { context: "func f() { _ = $NAME.WriteString($VALUE) }", selector: call_expression }
        # fmt.Fprintf(&text, …)
        - kind: argument_list
          pattern: $VALUE
          follows: { regex: '^fmt\.Fprint(f|ln)?$' }
          has: { nthChild: 1, kind: unary_expression, has: { field: operand, pattern: $NAME } }
    store:
      kind: assignment_statement
      all:
        - has:
            field: left
            has:
              kind: index_expression
              all: [{ has: { field: operand, pattern: $NAME } }, { has: { field: index, pattern: $KEY } }]
        - has: { field: right, pattern: $VALUE }
  conditions: { kind: if_statement, has: { field: condition, pattern: $VALUE } }
  checks:
    - '(MatchString|HasPrefix|slices\.Contains|\bis[a-z]+|valid\w*|allowed\w*)\(.{0,100}$VALUE'
    - 'Contains\($VALUE, "\.\."'
    - '\w\[$VALUE\]'

rules:
  command-injection:
    - argument: any
      name: 'exec\.Command(Context)?'
      viaShell: true
      severity: *injection
    - name: 'exec\.Command'
      severity: { request: critical }
    # Whoever names a variable of the environment can set LD_PRELOAD or BASH_ENV.
    - { shape: *setting, name: '\.Env', file: 'exec\.Command', leading: true, severity: { request: high } }

  sql-injection:
    - name: '\.(Query|QueryRow|Queryx|QueryRowx|Exec|MustExec|Prepare|Raw)'
      through: *sql
      severity: *injection
    # After a context, or after sqlx's destination.
    - argument: second
      name: '\.((Query|QueryRow|Exec|Prepare)(Context)?|Get|Select)'
      through: *sql
      severity: *injection
    - name: '\.?(db|DB|tx)\.(Query|QueryRow|Exec|Raw)|\.Order'
      severity: { request: critical }
    - name: '\.(Where|Or|Having)'
      through: 'Sprintf|" ?\+'
      severity: { request: critical, built: medium }

  nosql-injection:
    - shape: *setting
      name: '"\$where"'
      severity: *injection

  template-injection:
    - name: '\.Parse'
      on: '\btemplate\.New\('
      severity: { request: critical }

  cross-site-scripting:
    - name: 'template\.(HTML|JS|HTMLAttr)'
      severity: { request: high }
    # net/http sends a body that starts with a tag as HTML.
    - argument: any
      name: 'fmt\.Fprint(f|ln)?'
      with: '\((w|rw|res|c\.Writer), ["`] ?<'
      severity: { request: high }
    - argument: any
      name: 'fmt\.Fprint(f|ln)?|io\.WriteString|(w|rw|res|c\.Writer)\.Write(String)?|c\.(HTML|Data)'
      through: *html
      severity: { request: high }

  path-traversal:
    - name: '(os|ioutil)\.(Open|OpenFile|Create|ReadFile|WriteFile|ReadDir|Remove|RemoveAll|Rename|Mkdir|MkdirAll)|c\.(File|FileAttachment|Attachment)'
      severity: { request: high }
    # ServeFile itself refuses `..` in the request's own path.
    - argument: third
      name: 'http\.ServeFile'
      unless: 'URL\.Path'
      severity: { request: high }
    - { name: 'os\.Stat', severity: { request: medium } }

  open-redirect:
    - argument: any
      name: '(http|c|ctx)\.Redirect'
      unless: 'URL\.(Path|String)|Referer'
      leading: true
      severity: { request: high }

  request-forgery:
    - name: '(http|client|http\.DefaultClient)\.(Get|Post|PostForm|Head)'
      file: '"net/http"'
      leading: true
      severity: { request: high }
    - argument: second
      name: 'http\.NewRequest'
      leading: true
      severity: { request: high }
    - argument: third
      name: 'http\.NewRequestWithContext'
      leading: true
      severity: { request: high }

  xml-external-entities:
    - name: 'parser\.New'
      with: XMLParseNoEnt
      severity: { always: high }

  tls-verification-off:
    - shape: *setting
      name: '\.?InsecureSkipVerify'
      with: "InsecureSkipVerify ?[:=] ?true"
      severity: { always: high }
