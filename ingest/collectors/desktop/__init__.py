"""The clipboard and the active window. Neither leaves a file to be read later, so the server looks at them."""
