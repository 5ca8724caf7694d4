# Plain PHP, Laravel and Symfony. Names have `.` for `->` and `::`. README.md describes the format.
shared:
  - &sides [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w{$#%"'']'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &injection { request: critical, parameter: high, built: medium }
  - &operand { has: { nthChild: 1, pattern: $VALUE } }
  - &number { has: { field: type, regex: '^\??(int|float|bool)$' } }
  - &parameter { kind: simple_parameter, has: { field: name, pattern: $NAME } }

flow:
  sources:
    - '\$_(GET|POST|REQUEST|COOKIE|FILES)|\$_SERVER\[.(HTTP_(?!HOST)\w+|QUERY_STRING|REQUEST_URI|PHP_SELF|PATH_INFO).\]'
    - '(\$req|\.request|request\(\)|Request|Input)\.(input|get|query|post|all|only|string|header|cookie|route|json)'
    - '\$request\.get(Content|QueryParams|ParsedBody|Payload)'
    # Laravel gives each field as a property, and Symfony its bags.
    - '\$request\.(?!(user|attributes|session|server|file|ip|method|url|path|get[A-Z]\w*|is\w*|has\w*)$)\w+'
    - 'request|filter_input|\.getClientOriginalName'
  calls:
    - function_call_expression
    - member_call_expression
    - nullsafe_member_call_expression
    - scoped_call_expression
    - object_creation_expression
  modules: '\buse [\w\\ ]+ as '
  imports: { kind: namespace_use_clause, all: [{ has: { field: alias, pattern: $NAME } }, *operand] }
  passes:
    argument: [last]
    subscript_expression: [first]
    member_access_expression: [object]
    # `$a ?: $b` has no body.
    conditional_expression: [body|condition, alternative]
    cast_expression: [value]
    binary_expression ??: []
    parenthesized_expression: []
    error_suppression_expression: []
    sequence_expression: []
    heredoc: [value]
    array_element_initializer: []
    variadic_unpacking: []
    assignment_expression: [right]
  builds: [binary_expression ., encapsed_string, heredoc_body, shell_command_expression]
  collections: [array_creation_expression]
  keeps: '\.(get|all|getString|toString|trim)'
  carries: "[lr]?trim|strto(lower|upper)|ucfirst|substr|stripslashes|wp_unslash|(raw)?urldecode|(base64|json|html_entity|htmlspecialchars)_decode|array_(values|filter|unique|pop|shift|slice)|reset|end|strval|nl2br|realpath|(storage|public|base)_path"
  gathers: array_merge
  formats: "v?sprintf|implode|join|explode|str_replace"
  spreads: "vsprintf|implode|join"
  cleans: '(int|float|bool)val|absint|count|e|md5|sha1|basename|html(specialchars|entities)|(raw)?urlencode|json_encode|\.?\w*((?<!un)escape|esc_|sanitize|quote)\w*|\.(prepare|integer|boolean|getInt)'
  cleanArguments: '^\(\s*[''"][/#~](\[\^|\\[WD])'
  cleanCode: '^\((int|integer|float|bool)\)|^\$wpdb\.\w+$|^\$_FILES.*\[.(tmp_name|size|error).\]$|^filter_input\(.*FILTER_(VALIDATE|SANITIZE)'
  variables: [variable_name, member_access_expression, subscript_expression]
  destructures: [list_literal, pair]
  functions: [function_definition, method_declaration, anonymous_function, arrow_function]
  blocks: [compound_statement, if_statement, case_statement, default_statement]
  loops: [for_statement, foreach_statement, while_statement, do_statement]
  bindings:
    request:
      any:
        # Symfony passes the parts of a route to its action.
        - all: [*parameter, { regex: '^(\??string )?\$' }]
          inside: { inside: { has: { field: attributes, regex: 'Route\(' } } }
        - { kind: assignment_expression, all: *sides, regex: "php://input" }
    parameter: { all: [*parameter, { not: *number }], not: { regex: '\$request$' } }
    number: { all: [*parameter, *number] }
    assign:
      any:
        - { kind: assignment_expression, all: *sides }
        - { kind: foreach_statement, all: [*operand, { has: { nthChild: 2, pattern: $NAME } }] }
    append:
      any:
        - { kind: augmented_assignment_expression, all: *sides }
        - kind: assignment_expression
          all:
            - has: { field: left, regex: '\[\]$', has: { nthChild: 1, pattern: $NAME } }
            - has: { field: right, pattern: $VALUE }
        - kind: function_call_expression
          all:
            - has: { field: function, regex: ^array_(push|unshift)$ }
            - has:
                field: arguments
                all: [{ has: { nthChild: 1, pattern: $NAME } }, { has: { nthChild: 2, pattern: $VALUE } }]
    store:
      kind: assignment_expression
      all:
        - has:
            field: left
            kind: subscript_expression
            all: [{ has: { nthChild: 1, pattern: $NAME } }, { has: { nthChild: 2, pattern: $KEY } }]
        - has: { field: right, pattern: $VALUE }
  conditions:
    any: [{ kind: if_statement }, { kind: else_if_clause }, { kind: conditional_expression }]
    has: { field: condition, pattern: $VALUE }
  checks:
    - '(in_array|array_key_exists|is_numeric|ctype_\w+|filter_var|str_starts_with|valid\w*|allowed\w*)\( ?$VALUE(?!\[)'
    - 'preg_match\(.{1,100}$VALUE(?!\[)'
    - 'isset\( ?\$\w+\[ ?$VALUE(?!\[)'

rules:
  command-injection:
    - { name: 'exec|shell_exec|system|passthru|popen|Process\.fromShellCommandline', severity: *injection }
    # An array is a program and its arguments, and needs a shell to be dangerous.
    - { name: &start 'proc_open|Process(\.run)?', unlessValue: '^(\[|array\()', severity: *injection }
    - name: *start
      viaShell: true
      severity: *injection
    # Whoever names a variable of the environment can set LD_PRELOAD or BASH_ENV.
    - { name: putenv, leading: true, severity: { request: high } }
    - { shape: { kind: shell_command_expression }, file: '`[^`]{0,500}\$', severity: *injection }

  sql-injection:
    - name: '\.(query|exec|prepare|multi_query|execute(Query|Statement)|create(Native)?Query|fetch\w+|get_(results|row|var|col))'
      through: *sql
      severity: *injection
    - name: 'mysql_query|DB\.(select(One)?|insert|update|delete|statement|unprepared|raw)|\.\w+Raw|\.?\$?(pdo|db|conn|mysqli|wpdb)\.(query|exec|prepare)'
      severity: { request: critical, built: medium }
    - { argument: second, name: "mysqli_((multi_)?query|prepare)|pg_query", severity: *injection }
    - { name: '\.((and|or)W|w)here', through: '(=|\blike) ?[''"% ]*[.{]?\$', severity: { request: critical } }

  code-injection:
    - { name: "eval|create_function|call_user_func(_array)?", severity: { request: critical } }
    - shape:
        all: [*operand]
        any:
          - kind: include_expression
          - kind: include_once_expression
          - kind: require_expression
          - kind: require_once_expression
      file: '\b(include|require)'
      severity: { request: critical }

  template-injection:
    - { name: '\.createTemplate|Blade\.render', severity: { request: critical } }

  cross-site-scripting:
    - shape:
        all: [*operand]
        any:
          - kind: echo_statement
          - kind: print_intrinsic
          - kind: exit_statement
          - { kind: expression_statement, follows: { regex: '<\?=$' } }
      file: '\b(echo|print|exit)\b|<\?='
      severity: { request: high }
    - { argument: any, name: "die|printf", severity: { request: high } }
    - { name: "Response|response|HtmlString", through: *html, severity: { request: high } }

  path-traversal:
    - name: 'file(_get_contents|_put_contents)?|fopen|readfile|unlink|(mk|rm)dir|scandir|BinaryFileResponse|response\(\)\.(download|file)|File\.(get|put|delete)'
      severity: { request: high }
    - { argument: second, name: "move_uploaded_file|copy|rename", severity: { request: high } }
    - { name: "file_exists", severity: { request: medium } }

  open-redirect:
    - name: header
      with: "location:"
      unless: &ownAddress "REQUEST_URI|PHP_SELF|referer"
      leading: true
      severity: { request: high }
    - name: 'redirect|\$this\.redirect|(redirect\(\)|Redirect)\.(to|away)|RedirectResponse|wp_redirect'
      unless: *ownAddress
      leading: true
      severity: { request: high }

  request-forgery:
    - name: 'curl_init|Http\.(get|post|put|delete)|\.?\$?(client|httpClient)\.(get|post)'
      leading: true
      severity: { request: high }
    - { argument: last, name: curl_setopt, with: CURLOPT_URL, leading: true, severity: { request: high } }

  unsafe-deserialization:
    - { name: unserialize, unless: allowed_classes, severity: { request: critical } }

  xml-external-entities:
    - {
        name: 'simplexml_load_(string|file)|SimpleXMLElement|\.load(XML)?',
        with: LIBXML_NOENT,
        severity: { always: high },
      }

  tls-verification-off:
    - { name: curl_setopt, with: 'CURLOPT_SSL_VERIFY(PEER|HOST), ?(false|0)\b', severity: { always: high } }
    - shape: { kind: array_element_initializer, has: { nthChild: 1, pattern: $NAME } }
      name: '[''"]verify(_peer)?[''"]|CURLOPT_SSL_VERIFY(PEER|HOST)'
      with: '=> ?(false|0)\b'
      severity: { always: high }
    - { name: '\.withoutVerifying', severity: { always: high } }
