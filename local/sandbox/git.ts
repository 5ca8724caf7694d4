import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join } from 'node:path';
import { deflateSync, inflateSync } from 'node:zlib';

/** Contents by path. Null deletes the file. */
export type Files = Record<string, Content | null>;
type Content = string | Uint8Array | { symlink: string } | { executable: string } | { submodule: string };

export interface Entry {
  mode: string;
  sha: string;
}

/** Every file of a commit, by its full path. */
export type Tree = ReadonlyMap<string, Entry>;

export interface Commit {
  sha: string;
  treeSha: string;
  tree: Tree;
  parents: Commit[];
  message: string;
  date: string;
  /** Greater than that of every ancestor. */
  order: number;
}

export const MODES = { file: '100644', executable: '100755', symlink: '120000', submodule: '160000', folder: '40000' };

/**
 * A real bare repository. Objects are written in git's loose format directly, because a process for each commit would
 * dominate the time of a test. Git itself is started only to diff, merge one file's lines, archive, import and serve.
 */
export class Git {
  readonly dir: string;
  readonly commits = new Map<string, Commit>();
  /** The root trees, by their SHA. */
  readonly trees = new Map<string, Tree>();
  /** The blobs that were imported, which lie in a pack. */
  readonly #packed = new Set<string>();
  readonly #outputs = new Map<string, { status: number; stdout: Buffer }>();

  constructor(dir: string, defaultBranch: string) {
    this.dir = dir;
    this.#save('HEAD', `ref: refs/heads/${defaultBranch}\n`);
    for (const folder of ['refs', 'objects']) mkdirSync(join(dir, folder), { recursive: true });
    // Hiding the refs from `receive-pack` refuses a push, which the sandbox would not notice.
    this.#save('config', '[core]\nbare = true\n[receive]\nhideRefs = refs\n[uploadpack]\nallowFilter = true\n');
  }

  get env() {
    return { PATH: process.env.PATH, GIT_DIR: this.dir, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };
  }

  /** Cached, so the arguments must name commits by SHA. Status 1 is an answer: `merge-tree` found a conflict. */
  run(...args: string[]) {
    const key = args.join(' ');
    const known = this.#outputs.get(key);
    if (known) return known;
    const { env } = this;
    const { status, stdout, stderr, error } = spawnSync('git', args, { cwd: this.dir, env, maxBuffer: Infinity });
    if (status !== 0 && status !== 1) throw new Error(`git ${key} failed: ${error?.message ?? stderr}`);
    this.#outputs.set(key, { status, stdout });
    return { status, stdout };
  }

  has(sha: string): boolean {
    return this.#packed.has(sha) || existsSync(join(this.dir, objectPath(sha)));
  }

  read(sha: string): Buffer {
    if (this.#packed.has(sha)) return this.run('cat-file', 'blob', sha).stdout;
    const object = inflateSync(readFileSync(join(this.dir, objectPath(sha))));
    return object.subarray(object.indexOf(0) + 1);
  }

  /** Copies the files of a commit from a repository on this machine, which is only read. */
  importTree(folder: string, ref: string): Tree {
    const env = { ...this.env, GIT_DIR: undefined };
    const there = (args: string[], input = '') =>
      execFileSync('git', args, { cwd: folder, env, input, maxBuffer: Infinity });
    const root = there(['rev-parse', `${ref}^{tree}`]).toString();
    const pack = there(['pack-objects', '--revs', '--stdout', '--quiet', '--window=0'], root);
    execFileSync('git', ['index-pack', '--stdin'], { env: this.env, input: pack });
    const tree = this.listFiles(root.trim());
    for (const { mode, sha } of tree.values()) if (mode !== MODES.submodule) this.#packed.add(sha);
    return tree;
  }

  /** The files of a tree that git itself wrote. */
  listFiles(treeSha: string): Tree {
    const listing = this.run('ls-tree', '-rz', treeSha).stdout.toString();
    const rows = [...listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)/g)];
    return new Map(rows.map(([, mode = '', sha = '', path = '']) => [path, { mode, sha }]));
  }

  writeBlob(bytes: string | Uint8Array): string {
    return this.#write('blob', Buffer.from(bytes));
  }

  writeTree(tree: Tree): string {
    const sha = this.#writeFolder([...tree]);
    this.trees.set(sha, tree);
    return sha;
  }

  setRef(ref: string, commit: Commit) {
    // A fetch may be reading it, and passes over a `.lock`.
    this.#save(`${ref}.lock`, `${commit.sha}\n`);
    renameSync(join(this.dir, `${ref}.lock`), join(this.dir, ref));
  }

  edit(tree: Tree, files: Files): Tree {
    const edited = new Map(tree);
    for (const [path, content] of Object.entries(files)) {
      if (content === null) edited.delete(path);
      else edited.set(path, this.#entryFor(content));
    }
    return edited;
  }

  #entryFor(content: Content): Entry {
    const blob = (mode: string, bytes: string | Uint8Array) => ({ mode, sha: this.writeBlob(bytes) });
    if (typeof content === 'string' || content instanceof Uint8Array) return blob(MODES.file, content);
    if ('submodule' in content) return { mode: MODES.submodule, sha: content.submodule };
    return 'symlink' in content ? blob(MODES.symlink, content.symlink) : blob(MODES.executable, content.executable);
  }

  commit(tree: Tree, parents: Commit[], message: string): Commit {
    const now = Date.now();
    const order = this.commits.size;
    const treeSha = this.writeTree(tree);
    // The order in the address keeps equal commits of one second apart.
    const identity = `Sandbox <${order}@sandbox.invalid> ${Math.floor(now / 1000)} +0000`;
    const links = [`tree ${treeSha}`, ...parents.map((parent) => `parent ${parent.sha}`)].join('\n');
    const sha = this.#write(
      'commit',
      Buffer.from(`${links}\nauthor ${identity}\ncommitter ${identity}\n\n${message}\n`),
    );
    const commit = { sha, treeSha, tree, parents, message, date: new Date(now).toISOString(), order };
    this.commits.set(sha, commit);
    return commit;
  }

  #writeFolder(files: [string, Entry][]): string {
    const rows: (Entry & { name: string; key: Buffer })[] = [];
    const folders = new Map<string, [string, Entry][]>();
    for (const [path, entry] of files) {
      const [name = '', ...rest] = path.split('/');
      if (rest.length === 0) rows.push({ ...entry, name, key: Buffer.from(name) });
      else (folders.get(name) ?? folders.set(name, []).get(name))?.push([rest.join('/'), entry]);
    }
    // Git sorts by bytes, and a folder as if its name ended in a slash.
    for (const [name, inside] of folders)
      rows.push({ mode: MODES.folder, sha: this.#writeFolder(inside), name, key: Buffer.from(`${name}/`) });
    rows.sort((a, b) => a.key.compare(b.key));
    const parts = rows.flatMap(({ mode, name, sha }) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(sha, 'hex')]);
    return this.#write('tree', Buffer.concat(parts));
  }

  #write(type: string, content: Buffer): string {
    const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
    const sha = createHash('sha1').update(object).digest('hex');
    if (!this.has(sha)) this.#save(objectPath(sha), deflateSync(object, { level: 1 }));
    return sha;
  }

  #save(path: string, content: string | Buffer) {
    const file = join(this.dir, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  }
}

const objectPath = (sha: string) => join('objects', sha.slice(0, 2), sha.slice(2));
