/** All that the page can ask of the main process. */
interface Bridge {
  docent(): Promise<import('docent/host').Connection>;
  start(cols: number, rows: number, output: (text: string) => void): void;
  input(text: string): void;
  resize(cols: number, rows: number): void;
}
