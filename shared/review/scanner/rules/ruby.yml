# Rails and Sinatra. Names have `.` for `::`. README.md describes the format.
shared:
  - &sides [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w{$#%"'']'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &injection { request: critical, parameter: high, built: medium }
  - &setting
    any:
      - { kind: assignment, all: *sides }
      - { kind: pair, all: [{ has: { field: key, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }] }
  - &route { kind: call, regex: "^(get|post|put|patch|delete)[ (]" }

flow:
  sources:
    - 'params|cookies|request\.(params|parameters|query_parameters|body|raw_post|headers|cookies|query_string|user_agent|GET|POST)'
    - '\.original_filename'
  calls: [call]
  passes:
    element_reference: [object]
    conditional: [consequence, alternative]
    if: [consequence, alternative]
    then: [last]
    else: [last]
    binary ||: []
    binary &&: [right]
    interpolation: []
    parenthesized_statements: [last]
    splat_argument: []
    assignment: [right]
  builds: [string, chained_string, heredoc_body, subshell, binary +, binary %]
  collections: [array, hash, argument_list]
  keeps: '\.(to_s|to_sym|to_h|strip|chomp|squish|downcase|upcase|classify|camelize|presence|first|last|split|join|g?sub|fetch|dig|require|permit|expect|read|dup|freeze|to_a|values|compact|flatten|uniq|sort)'
  carries: 'String|Array|URI(\.parse)?|JSON\.parse|Base64\.\w*decode64|CGI\.unescape(HTML)?|Pathname(\.new)?|File\.expand_path'
  formats: 'format|sprintf|(File|\.root)\.join'
  maps: '\.(map|flat_map|collect)'
  spreads: '\.(values|join)|binary %|format|sprintf'
  cleans: 'Integer|Float|h|\.(to_i|to_f|id|size|count|basename|path|tempfile)|\.?(table_name|\w*(?<!un)(escape|sanitize|quote)\w*)'
  cleanCode: '\.gsub\(/(\[\^|\\[WD])[^,]*, ?[''"]_?[''"]\)$|\[:tempfile\]$|^table_name$'
  variables: [identifier, instance_variable, element_reference]
  destructures: [left_assignment_list]
  functions: [method, singleton_method]
  blocks: [then, else, do_block, block, if_modifier, unless_modifier]
  loops: [while, until, for, while_modifier, until_modifier]
  bindings:
    # Sinatra passes the parts of a route to its block.
    request: { kind: identifier, inside: { kind: block_parameters, inside: { inside: *route } } }
    parameter:
      kind: identifier
      any:
        - inside: { kind: method_parameters }
        - inside: { field: name, any: [{ kind: optional_parameter }, { kind: keyword_parameter }] }
    assign:
      any:
        - { kind: assignment, all: *sides }
        - kind: for
          all:
            - has: { field: pattern, pattern: $NAME }
            - has: { field: value, has: { nthChild: 1, pattern: $VALUE } }
        # The first parameter in `items.each { |item| … }`.
        - kind: call
          all:
            - has: { field: method, regex: ^(each|each_with_index|map|flat_map|collect)$ }
            - has: { field: receiver, pattern: $VALUE }
            - has: { field: block, has: { field: parameters, has: { nthChild: 1, pattern: $NAME } } }
    append:
      any:
        - { kind: operator_assignment, all: *sides }
        - { kind: binary, all: *sides, has: { field: operator, regex: ^<<$ } }
        - kind: call
          all:
            - has: { field: method, regex: ^(push|append|unshift|prepend|concat)$ }
            - has: { field: receiver, pattern: $NAME }
            - has: { field: arguments, pattern: $VALUE }
    store:
      kind: assignment
      all:
        - has:
            field: left
            kind: element_reference
            all: [{ has: { field: object, pattern: $NAME } }, { has: { nthChild: 2, pattern: $KEY } }]
        - has: { field: right, pattern: $VALUE }
  conditions:
    any:
      [
        { kind: if },
        { kind: unless },
        { kind: elsif },
        { kind: if_modifier },
        { kind: unless_modifier },
        { kind: conditional },
      ]
    has: { field: condition, pattern: $VALUE }
  checks:
    - '(\.(include|key|match)\??|valid\w*\??|allowed\w*\??)[( ]$VALUE(?!\[)'
    - '$VALUE(\.to_s)?(\.(match|start_with|in)\b| [=!]~)'

rules:
  command-injection:
    # With more arguments there is no shell, and the first is the program.
    - name: &start '(Kernel\.|Process\.)?(system|exec|spawn)|Open3\.(capture|popen)\w+'
      unless: '^[\w.]+[( ]\*'
      severity: *injection
    - argument: any
      name: *start
      viaShell: true
      severity: { request: critical }
    - { name: 'IO\.popen', unless: 'popen[( ]\[', severity: *injection }
    - { shape: { kind: subshell }, file: '`[^`]{0,500}#\{|%x', severity: *injection }

  sql-injection:
    # A hash is safe here, and so is an array that holds a query and its values.
    - name: '\.?(where|not|having|joins|group|select|from|order|reorder|pluck|find_by|exists\?|update_all|delete_by|destroy_by)'
      through: '#\{|[''"] ?[+%] '
      unless: &bound '\b(where|not|having|update_all|\w+_by_sql)[( ] ?\[ ?([''"]([^#"]|#(?!\{))*?[''"]|\w+),'
      severity: &query { request: critical, built: medium }
    - name: '\.?(find_by_sql|count_by_sql|exec_query|select_(all|one|rows|values?))|Arel\.sql|\.?(connection|conn|db|DB)\.(execute|exec|query|run)'
      unless: *bound
      severity: *query
    - { name: '\.(execute|exec|query)', through: *sql, severity: *injection }
    # A single field may be a string, and then it is the query.
    - { name: '\.?where', with: 'where\(params\[:\w+\]\)', severity: { request: high } }

  code-injection:
    - { name: '(Kernel\.|binding\.)?eval|\.?(instance|class|module)_eval', severity: { request: critical } }
    # A fixed prefix narrows which method or class can be chosen.
    - { name: '\.?(send|public_send|const_get)', leading: true, severity: { request: high } }
    - { argument: receiver, name: '\.(safe_)?constantize', leading: true, severity: { request: high } }

  template-injection:
    - { name: 'ERB\.new|erb|haml', severity: { request: critical } }
    - { shape: *setting, name: ":?inline", severity: { request: critical } }

  cross-site-scripting:
    - { argument: receiver, name: '\.html_safe', severity: { request: high } }
    - { name: raw, severity: { request: high } }
    # Sinatra sends the string that a route ends with as HTML.
    - shape: { kind: string, nthChild: { position: 1, reverse: true }, inside: { inside: { inside: *route } } }
      file: '\b(get|post|put|patch|delete)[ (][''"]/'
      through: *html
      severity: { request: high }

  path-traversal:
    - name: 'send_file|open|(File|IO)\.(open|new|(bin)?read|readlines|(bin)?write|delete|unlink|rename)|FileUtils\.(rm\w*|cp|mv|mkdir\w*)'
      severity: { request: high }
    - { name: 'File\.exist\?', severity: { request: medium } }

  open-redirect:
    - name: "redirect(_to)?"
      unless: 'allow_other_host: false|only_path|\.permit\b'
      leading: true
      severity: { request: high }

  request-forgery:
    - name: '(Net\.HTTP|HTTParty|Faraday|RestClient|HTTP)\.(get|post|get_response|post_form)|URI\.open'
      leading: true
      severity: { request: high }

  unsafe-deserialization:
    - { name: 'Marshal\.(load|restore)|(YAML|Psych)\.(unsafe_)?load|Oj\.load', severity: { request: critical } }

  xml-external-entities:
    - { name: 'Nokogiri\.XML(\.parse)?', with: '\.noent\b', severity: { always: high } }

  tls-verification-off:
    - shape: *setting
      name: '\.?:?(ssl_)?verify(_mode|_ssl)?'
      with: 'verify(_mode|_ssl)? ?(:|=>?) ?(false|OpenSSL\.SSL\.VERIFY_NONE)'
      severity: { always: high }
