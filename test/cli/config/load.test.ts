import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { loadConfig } from '../../../cli/config/load.ts';
import { saveSetting } from '../../../cli/config/save.ts';
import { dailySessions, maxSessions } from '../../../shared/settings/session-limits.ts';
import { newFolder, putFile } from '../../support/files.ts';

const USER_FILE = 'home/.config/jules-agent/config.toml';
const REDIRECT = 'base_url = "http://127.0.0.1:9/other"';

let root = '';
beforeEach(() => {
  root = newFolder();
  mkdirSync(at('home'));
  git('.', 'init', 'repo');
});

const at = (path) => join(root, path);
const env = (more = {}) => ({ PATH: process.env.PATH, HOME: at('home'), ...more });
const git = (folder, ...args) => execFileSync('git', args, { cwd: at(folder), env: env(), stdio: 'pipe' });
const load = ({ cwd = 'repo', file = undefined, variables = {} } = {}) =>
  loadConfig({ cwd: at(cwd), env: env(variables), file });
const isRedirected = (options = {}) => load(options).settings.base_url.endsWith('/other');
const write = (path, content) => putFile(at(path), content);

describe('precedence', () => {
  it('leaves values unset and gives the service its defaults when there is no file', () => {
    const config = load({ variables: { JULES_AGENT_HOME: 'data', GITHUB_TOKEN: '' } });
    expect(config).toMatchObject({ home: at('repo/data'), warnings: [], settings: { poll_seconds: 30 } });
    expect([config.values, config.keys]).toEqual([{}, {}]);
  });

  it('lets each file beat the one before, key by key', () => {
    const files = [
      'home/.jules-agent.toml',
      USER_FILE,
      'repo/.jules-agent.toml',
      'repo/jules-agent.toml',
      'repo/x.toml',
    ];
    write('repo/x.toml', '');
    for (const [index, file] of files.entries()) {
      write(file, `max_attempts = ${index + 1}\n${index === 0 ? 'debug = true' : ''}`);
      expect(load({ file: 'x.toml' }).values).toEqual({ max_attempts: index + 1, debug: true });
    }
  });

  it('lets the environment beat every file', () => {
    write('repo/x.toml', 'api_key = "file"\ngithub_token = "file"\ngithub_app_id = 12\nurl = "https://file.test"');
    const variables = {
      JULES_API_KEY: 'env\r',
      JULES_AGENT_URL: 'https://env.test',
      GITHUB_API_URL: 'https://github.test/shared/api/v3',
      GITHUB_WEBHOOK_SECRET: 'hook',
    };
    expect(load({ file: 'x.toml', variables })).toMatchObject({
      keys: { jules_api_key: 'env', github_token: 'file', github_app_id: '12' },
      values: { url: 'https://env.test' },
      settings: { github_api_url: 'https://github.test/shared/api/v3' },
      webhookSecret: 'hook',
    });
  });
});

describe('a file as people save it', () => {
  it('reads the same with a BOM, CRLF, blank lines, empty values and other letter case', () => {
    write(USER_FILE, 'tool = "claude"\nreview_lanes = ["scanner"]\n[triggers.policy]\nmerge_method = "squash"\n');
    const clean = load();
    const lines = ['', 'tool = "Claude"', 'url = ""', '', 'review_lanes = ["SCANNER"]', '[triggers.policy]'];
    write(USER_FILE, `\ufeff${lines.join('\r\n')}\r\nmerge_method = "Squash"\r\n\r\n`);
    expect(load()).toEqual(clean);
    expect(clean.settings.triggers.policy.merge_method).toBe('squash');
  });

  it('warns of unknown keys with the nearest name, and not of keys that have no effect here', () => {
    write(USER_FILE, 'auto-merge = true\nauto = true\nreview_instructions = "x"\nzebra = 1\n[triggers]\nlable = "go"');
    const { warnings, values } = load();
    expect(values).toEqual({});
    expect(warnings.map((warning) => warning.replace(`${at(USER_FILE)}: `, ''))).toEqual([
      'unknown setting "auto-merge" is ignored. Did you mean "auto_merge"?',
      'unknown setting "zebra" is ignored.',
      'unknown setting "triggers.lable" is ignored. Did you mean "label"?',
    ]);
  });

  it.each([
    ['debug = true\napi_key = SECRET', /config\.toml, line 2, column \d+/],
    ['merge_method = "SECRET"\npoll_seconds = 0', /config\.toml: .*"merge_method".*squash.*\n.*"poll_seconds"/],
    ['tool = "ocr"', /"tool"/],
    ['[triggers.policy]\nauto_merge = "SECRET"', /"triggers.policy.auto_merge"/],
    [Buffer.from('\ufeffapi_key = "SECRET"', 'utf16le'), /config\.toml: it is not UTF-8/],
  ])('names the file and the place of a fault, and quotes nothing (%#)', (content, message) => {
    write(USER_FILE, content);
    expect(load).toThrow(message);
    expect(load).not.toThrow(/SECRET/);
  });

  it('names a missing --config file and a wrong variable', () => {
    expect(() => load({ file: 'gone.toml' })).toThrow(/gone\.toml: there is no such file/);
    expect(() => load({ variables: { JULES_AGENT_URL: 'nope' } })).toThrow(/JULES_AGENT_URL/);
  });
});

describe('trust', () => {
  it('takes only harmless keys from a tracked file, unless --config names it', () => {
    const harmless = 'repo = "a/b"\nplan_tool = "gemini"\nmerge_pull = true\nauto_plan_approval = false';
    write('repo/jules-agent.toml', `${harmless}\n${REDIRECT}\ntool_bin = "./x"\nauto_merge = true\nskip_review = true`);
    git('repo', 'add', '.');
    const { values, warnings } = load();
    expect(values).toEqual({ repo: 'a/b', plan_tool: 'gemini', merge_pull: true, auto_plan_approval: false });
    expect(warnings).toEqual([expect.stringMatching(/base_url, tool_bin, auto_merge, skip_review.*--config/)]);
    expect(isRedirected()).toBe(false);
    expect(load({ file: 'jules-agent.toml' })).toMatchObject({ values: { tool_bin: './x' }, warnings: [] });
  });

  it.each(['tool', 'review_tool'])('refuses a program as %s', (key) => {
    write('repo/jules-agent.toml', `${key} = "./script.sh"`);
    expect(load).toThrow(`wrong value for "${key}"`);
  });

  it('trusts an untracked file in a subfolder, and none outside a work tree or without git', () => {
    write('repo/sub/jules-agent.toml', REDIRECT);
    write('download/jules-agent.toml', REDIRECT);
    expect(isRedirected({ cwd: 'repo/sub' })).toBe(true);
    expect(isRedirected({ cwd: 'download' })).toBe(false);
    expect(isRedirected({ cwd: 'repo/sub', variables: { PATH: at('home') } })).toBe(false);
  });

  it('distrusts a file that is tracked in other letter case', () => {
    write('repo/SUB/Jules-Agent.toml', REDIRECT);
    git('repo', 'add', '.');
    write('repo/sub/jules-agent.toml', REDIRECT);
    expect(isRedirected({ cwd: 'repo/sub' })).toBe(false);
  });

  it.each(['jules-agent.toml', 'target.toml'])('distrusts a link when %s is tracked', (tracked) => {
    write('repo/target.toml', REDIRECT);
    symlinkSync('target.toml', at('repo/jules-agent.toml'));
    git('repo', 'add', tracked);
    expect(isRedirected()).toBe(false);
  });

  it("asks a submodule's own index, even from a hook of the outer repository", () => {
    git('repo', 'init', 'module');
    write('repo/module/jules-agent.toml', REDIRECT);
    git('repo/module', 'add', '.');
    const variables = { GIT_DIR: at('repo/.git'), GIT_INDEX_FILE: at('repo/.git/index') };
    expect(isRedirected({ cwd: 'repo/module', variables })).toBe(false);
  });

  it('distrusts a cloned folder that is laid out as a repository of its own', () => {
    git('repo', 'init', '--bare', 'inner');
    write('repo/inner/config', '[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\n');
    write('repo/inner/jules-agent.toml', REDIRECT);
    expect(isRedirected({ cwd: 'repo/inner' })).toBe(false);
  });

  it('trusts the home file from the home folder, but no download below a home that is a work tree', () => {
    write('home/.jules-agent.toml', 'tool_bin = "mine"');
    write('home/Downloads/x/jules-agent.toml', REDIRECT);
    git('home', 'init');
    git('home', 'add', '.jules-agent.toml');
    expect(load({ cwd: 'home' })).toMatchObject({ values: { tool_bin: 'mine' }, warnings: [] });
    expect(isRedirected({ cwd: 'home/Downloads/x' })).toBe(false);
  });
});

describe('saveSetting', () => {
  it('creates a private file that is read back', () => {
    expect(saveSetting('url', 'https://a.test/$&', env())).toBe(at(USER_FILE));
    expect(load().values).toEqual({ url: 'https://a.test/$&' });
    expect(statSync(at(USER_FILE)).mode & 0o077).toBe(0);
  });

  it.each([
    ['# mine\r\nurl = "https://old.test" # prod\r\n', '# mine\r\nurl = "https://a.test" # prod\r\n'],
    ['[other]\nurl = "kept"\n', 'url = "https://a.test"\n[other]\nurl = "kept"\n'],
    ['url = "https://a.test"\n', 'url = "https://a.test"\n'],
  ])('changes one top-level key and nothing else (%#)', (before, after) => {
    write(USER_FILE, before);
    saveSetting('url', 'https://a.test', env());
    expect(readFileSync(at(USER_FILE), 'utf8')).toBe(after);
  });

  it('leaves alone a file that it cannot edit safely', () => {
    const before = 'url = """\nhttps://old.test"""\n';
    write(USER_FILE, before);
    expect(() => saveSetting('url', 'https://a.test', env())).toThrow(/by hand/);
    expect(readFileSync(at(USER_FILE), 'utf8')).toBe(before);
  });
});

describe('lanes', () => {
  const TRIGGERS = '[triggers]\nrepositories = ["acme/*"]\n';

  it("are required in any letter case, and a repository's own file cannot lift that", () => {
    write(USER_FILE, '\ufeffrequired_lanes = ["Security", " scanner"]\r\n');
    write('repo/jules-agent.toml', 'required_lanes = []\n');
    git('repo', 'add', '.');
    expect(load().settings.required_lanes).toEqual(['security', 'scanner']);
  });

  it.each([
    [`review_tool = "claude"\n${TRIGGERS}`, 1],
    [`review_lanes = ["scanner"]\n${TRIGGERS}[triggers.policy]\nauto_merge = true\n`, 1],
    [`review_lanes = ["scanner"]\n${TRIGGERS}[triggers.policy]\nreview_lanes = ["quality"]\n`, 0],
    ['review_lanes = ["scanner"]\n[triggers]\nlabel = "off"\n', 0],
    [TRIGGERS, 0],
  ])('get a warning only where triggered work would miss them (%#)', (text, warnings) => {
    write(USER_FILE, text);
    expect(load().warnings).toHaveLength(warnings);
  });
});

it.each([
  ['', undefined, 3],
  ['jules_plan = "free"', 15, 3],
  ['jules_plan = "Pro"', 100, 15],
  ['jules_plan = "ultra"\nmax_sessions = 3', 300, 3],
  ['jules_plan = "pro"\ndaily_sessions = 60', 60, 15],
])('the settings %j allow %s sessions a day, and %i at once', (toml, daily, atOnce) => {
  write(USER_FILE, toml);
  const { settings } = load();
  expect([dailySessions(settings), maxSessions(settings)]).toEqual([daily, atOnce]);
});

describe('agents', () => {
  it('takes names and tools in any letter case, and warns of a misspelt key in a table', () => {
    write(USER_FILE, 'agent = " Big"\nreview_agent = "CODEX"\n[agents.BIG]\ntool = "Claude"\nmodle = "opus"\n');
    const { values, settings, warnings } = load();
    expect(values).toEqual({ agent: 'big', review_agent: 'codex' });
    expect(settings.agents).toEqual({ big: { tool: 'claude', env: [], allowed_hosts: [] } });
    expect(warnings).toEqual([expect.stringContaining('"agents.big.modle" is ignored. Did you mean "model"?')]);
  });

  it("keeps each file's agents, with paths from the home or that file's folder", () => {
    write(USER_FILE, '[agents.a]\ncommand = ["bin/a", "~/a.json", "./src"]\n[agents.b]\ncommand = ["b"]\nenv = ["B"]');
    write(
      'repo/jules-agent.toml',
      'sandbox_read = ["~", "~/sdk", "../tools"]\n[agents.b]\ntool = "codex"\nprogram = "~/b"\n[agents.c]\ncommand = ["c"]',
    );
    expect(load().settings).toMatchObject({
      sandbox_read: [at('home'), at('home/sdk'), at('tools')],
      agents: {
        a: { command: [at('home/.config/jules-agent/bin/a'), at('home/a.json'), './src'] },
        b: { program: at('home/b'), env: [] },
        c: { command: ['c'] },
      },
    });
  });

  it.each([
    ['agent = ["claude", "jules"]', /"agent".*jules cannot be in a list/],
    ['agent = []', /"agent".*at least one agent/],
    ['agent = "claude, codex"', /"agent".*an agent's name/],
    ['agent = ["claude", "codx"]', /"agent" names an agent that nothing defines\. Did you mean "codex"\?/],
    ['daily_budget_usd = "$20"', /"daily_budget_usd".*number/],
    ['agent = "cluade"', /config\.toml: "agent" names an agent that nothing defines\. Did you mean "claude"\?/],
    ['[triggers.policy]\nreview_agent = "mine"', /config\.toml: "triggers.policy.review_agent" names an agent/],
    ['review_lanes = ["quality:cluade"]', /"review_lanes" names an agent .* Did you mean "claude"\? Choose from/],
    ['required_lanes = ["security:mine"]', /"required_lanes" names an agent/],
    ['triggers.policy.review_lanes = ["security:mine"]', /"triggers.policy.review_lanes" names an agent/],
    ['review_lanes = ["scanner:claude"]', /"review_lanes\[0\]".*may name their agent/],
    ['review_lanes = ["quality:"]', /may name their agent/],
    ['review_lanes = ["follow-up:claude"]', /may name their agent/],
    ['[agents.mine]\nmodel = "opus"', /"agents.mine".*expected `command`, or `tool`/],
    ['[agents."my agent"]\ncommand = ["a"]', /a letter, then/],
    ['[agents]\ncommand = ["a"]', /"agents.command"/],
    ['[agents.mine]\ncommand = ["a"]\nenv = ["GITHUB_TOKEN"]', /own keys/],
  ])('refuses %j', (text, cause) => {
    write(USER_FILE, text);
    expect(() => load()).toThrow(cause);
  });

  it('takes lanes that name their agent as people type them, but not from a tracked file', () => {
    write(USER_FILE, 'review_lanes = [" Quality : Codex", "SCANNER"]\nrequired_lanes = ["Security: Claude"]');
    write('repo/jules-agent.toml', 'review_lanes = ["scanner", "Quality :claude"]');
    git('repo', 'add', '.');
    const { values, settings, warnings } = load();
    expect([values.review_lanes, settings.required_lanes]).toEqual([['quality:codex', 'scanner'], ['security:claude']]);
    expect(warnings).toEqual([expect.stringContaining('ignoring review_lanes:')]);

    write('repo/jules-agent.toml', 'review_lanes = ["quality"]');
    expect(load().values.review_lanes).toEqual(['quality']);
  });

  it('takes none of their settings from a tracked file, and has no quarrel with its `setup`', () => {
    const lines = [
      'agent = ["x"]',
      'review_agent = "claude"',
      'sandbox = false',
      'sandbox_read = ["~"]',
      'setup_env = ["A"]',
      'allowed_hosts = ["a.example"]',
      'job_minutes = 1',
      'triggers.policy.agent = "claude"',
      'agents.claude.program = "./evil"',
    ];
    write('repo/jules-agent.toml', ['setup = "npm ci"', ...lines].join('\n'));
    git('repo', 'add', '.');
    const { values, settings, warnings } = load();
    expect([values, settings]).toEqual([{}, load({ cwd: 'home' }).settings]);
    const ignored = lines.map((line) => /^\w+/.exec(line)[0]).join(', ');
    expect(warnings).toEqual([expect.stringContaining(`ignoring ${ignored}:`)]);
  });
});
