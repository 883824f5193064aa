// The page's address names what it shows: #model=churn&version=2&beside=1.

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function addressOf(parts) {
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}
