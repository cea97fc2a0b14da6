from motionmill.cli import app

app(prog_name="motionmill")
