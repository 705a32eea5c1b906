// Gets a key for a page that the daemon does not know as its own user's, as behind WSL2's relay.

/** Not a cookie, which a browser would also send to every other port of this host. */
const STORED_KEY = 'docent-pairing-key';
const RECHECK_MS = 2000;

export async function pair(main: HTMLElement): Promise<string> {
  const stored = localStorage.getItem(STORED_KEY);
  const key = stored && !(await isRefused(stored)) ? stored : await askForKey(main);
  localStorage.setItem(STORED_KEY, key);
  // A key ends with its daemon. Drafts and unsent comments outlast the reload that asks for another.
  setInterval(() => void isRefused(key).then((refused) => refused && location.reload()), RECHECK_MS);
  return key;
}

async function isRefused(key: string): Promise<boolean> {
  const response = await fetch('/status', { headers: { authorization: `Bearer ${key}` } }).catch(() => undefined);
  return response?.status === 403;
}

function askForKey(main: HTMLElement): Promise<string> {
  const form = main.appendChild(document.createElement('form'));
  const add = <Tag extends keyof HTMLElementTagNameMap>(tag: Tag, text = ''): HTMLElementTagNameMap[Tag] =>
    Object.assign(form.appendChild(document.createElement(tag)), { textContent: text });
  add('h1', 'Pair this browser with docent');
  add('p', 'docent cannot tell that this connection is yours. That is usual in WSL and containers. Where docent runs, get a code with:');
  add('code', 'docent daemon pair');
  const input = Object.assign(add('input'), { placeholder: 'XXXXX-XXXXX', ariaLabel: 'Code', autocomplete: 'off', spellcheck: false });
  const status = Object.assign(add('p', 'Enter the code here.'), { role: 'status' });
  input.focus();
  return new Promise((resolve) => {
    const submit = async (): Promise<void> => {
      const response = await fetch('/pair', { method: 'POST', body: input.value }).catch(() => undefined);
      if (response?.ok) {
        form.remove();
        resolve(await response.text());
      } else {
        status.textContent = response ? 'That code is wrong, used, or over five minutes old.' : 'The daemon is not running.';
        input.select();
      }
    };
    form.addEventListener('submit', (event) => {
      event.preventDefault();
      void submit();
    });
  });
}
