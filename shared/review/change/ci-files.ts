const words = (text: string) => new Set(text.split(/\s+/));

/** Folders that a CI system reads wherever they stand. A link of that name counts too. */
const FOLDERS = words(`.circleci .buildkite .gitlab .gitlab-ci .azure-pipelines .azuredevops .pipelines .woodpecker
  .semaphore .teamcity .tekton .harness .builds .forgejo .gitea .jenkins .cirrus .drone .codefresh .zuul.d zuul.d`);

const FILES = new RegExp(
  `^(${[
    String.raw`(.*\.)?jenkinsfile(\..*)?`,
    String.raw`.*\.gitlab-ci\.ya?ml`,
    String.raw`action\.ya?ml`,
    String.raw`\.?(azure-pipelines|buildspec|cloudbuild|buildkite|codefresh|bitrise|codemagic)([._-].*)?\.(ya?ml|json)`,
    String.raw`\.?(bitbucket-pipelines|appveyor|travis|drone|woodpecker|cirrus|taskcluster|zuul)\.(ya?ml|star|jsonnet)`,
  ].join('|')})$`,
);

/** The rest of `.github/` counts, since a workflow can run any script that is kept there. */
const GITHUB_PAGES = [
  /^\.github\/(issue|pull_request|discussion)_template(\/[^/]+)?\.(md|txt|ya?ml)$/,
  /^\.github\/((readme|contributing|code_of_conduct|security|support|governance)\.md|funding\.yml)$/,
  /^\.github\/.*\.(png|jpe?g|gif|webp|svg)$/,
];

/** `path` is in lower case. */
export const isGitHubsOwn = (path: string): boolean =>
  path.split('/')[0] === '.github' && !GITHUB_PAGES.some((page) => page.test(path));

/** Whether a CI system would obey this file as soon as it is pushed. */
export function isCiFile(givenPath: string): boolean {
  const path = givenPath.toLowerCase();
  const names = path.split('/');
  return isGitHubsOwn(path) || names.some((name) => FOLDERS.has(name)) || FILES.test(names.at(-1) ?? '');
}
